#!/bin/sh
read -r word <"$DATA/word"
echo "$word $1"
