"""The rules that Gymnasium's own documentation sets for any environment."""
