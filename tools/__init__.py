"""Commands for people who write the book."""
