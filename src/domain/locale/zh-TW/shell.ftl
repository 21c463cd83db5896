### The shell
