### The dashboard
