"""The results of Gin, Lusch, Brunton and Kutz."""
