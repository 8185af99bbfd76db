"""The routes for people, agents and tokens."""
