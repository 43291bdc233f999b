"""Scalar code at the speed of machine code. docs/architecture.md goes through it in reading order."""
