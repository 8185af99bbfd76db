"""Turns an uploaded file into a document's text. Nothing here imports Django."""
