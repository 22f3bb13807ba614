"""The wall: what a command may write, read and connect to, enforced by the operating system."""
