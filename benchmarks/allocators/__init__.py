"""Replays allocation traces on reins' arena and on its peers."""
