while read -r _; do echo '{"jsonrpc": "2.0", "id": 1, "result": {"content": []}}'; done
