"""`nimmt web`: a server that holds the rules and the agents, and a page that draws for it."""
