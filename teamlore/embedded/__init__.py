"""Postgres, Valkey and the server's own processes, run from one data folder."""
