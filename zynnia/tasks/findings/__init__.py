"""What a network found in a picture: as data, a JSON record, words, pictures and files. One module a task."""
