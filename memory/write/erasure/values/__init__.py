"""Finding one value, such as a name or a number, wherever users' text is stored."""
