"""A folder for each kind of model. Each imports the core, which imports none of them."""
