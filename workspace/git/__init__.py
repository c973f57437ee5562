"""Git, with hooks off and users' text kept apart from options."""
