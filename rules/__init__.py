"""The shipped rule library, as package data."""
