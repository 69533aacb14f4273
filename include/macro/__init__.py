"""The macro project: Canadian and US economic data from three providers."""
