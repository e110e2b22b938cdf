"""From files of any kind to the texts and pictures in them."""
