"""One module for each group of routes. Views only call the gate and the verbs."""
