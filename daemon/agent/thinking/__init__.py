"""The trio tasks that put questions to a model, between the core's turns."""
