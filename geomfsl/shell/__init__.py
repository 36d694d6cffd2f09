"""What the commands share: printing and writing files. The mathematics never imports this."""
