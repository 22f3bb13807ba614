"""`ralph new --issues`."""
