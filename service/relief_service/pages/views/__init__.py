"""The application's screens, one file for each of its three places.

At `/#PATH`, the script fetches `/views/PATH` with the key and shows it. Views only read: their
buttons and forms call the public API.
"""
