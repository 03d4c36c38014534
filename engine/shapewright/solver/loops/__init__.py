"""What holds on every trip of a loop, and when it ends."""
