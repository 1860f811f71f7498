dbHost: localhost
