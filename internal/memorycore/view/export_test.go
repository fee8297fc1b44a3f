package view

var Encode = encode
