"""The bundled apps, as NAME.yaml. They use only the public manifest."""
