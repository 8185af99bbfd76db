"""The API's operations, each described once for both clients."""
