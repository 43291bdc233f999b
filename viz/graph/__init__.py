"""What drawings and pages both know of a graph: its numbers, its names, and the tree of what contains what."""
