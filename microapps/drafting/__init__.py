"""From a sentence to an app. A model picks a building block and fills it; code writes the rest."""
