### The browser and its image
