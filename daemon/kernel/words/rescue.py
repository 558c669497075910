"""What everyone who calls for help is told, whether from a radio or from an app's button."""

NO_SERVICE = "No rescue service has been called."
