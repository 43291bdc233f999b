"""The passes that only loops need."""
