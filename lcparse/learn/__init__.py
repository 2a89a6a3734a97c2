"""Graphical EM over any forests, and the threads that it runs on."""
