"""Jobs that keep memory sharp, and what runs them."""
