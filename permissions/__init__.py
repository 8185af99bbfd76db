"""Who is who, and what role each has on which scope."""
