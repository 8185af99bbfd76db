"""Making a list of chat messages fit a budget. It stores nothing and calls no outside model."""
