# Only for other extensions: see ext/plain_json.pxd.
