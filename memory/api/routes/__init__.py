"""One module for each group of routes. A view parses, calls a service and presents."""
