"""Keeping student code away from everything else. Imports nothing heavy: kernels fork from here."""
