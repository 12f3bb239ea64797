"""The checks of `jobads check`, which execute no notebook."""
