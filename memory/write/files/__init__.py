"""Memories that follow a file: importing it again adds, replaces, moves and ends them."""
