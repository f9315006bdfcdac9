package host

// askForHugePages does nothing, since macOS takes no such hint.
func askForHugePages([]byte) {}
