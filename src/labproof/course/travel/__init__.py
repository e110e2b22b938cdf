"""What lets a released notebook work alone, in an empty folder with nothing installed."""
