"""Actions that are each one module. Larger subjects, such as mail, keep their own."""
