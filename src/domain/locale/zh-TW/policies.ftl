### The policy commands
