#!/usr/bin/env bash
# install.sh FOLDER
#
# Install the agent hosts that these tests run, and a node new enough for them, from npm.
# Then set VITALS_TEST_HOSTS to FOLDER/node_modules/.bin.
set -euo pipefail

folder=${1:?usage: install.sh FOLDER}
platform=linux-$(node -p process.arch)

# The sandbox's user has to be able to run them.
umask 022
install -d -m 755 "$folder"
npm install --prefix "$folder" --ignore-scripts --no-package-lock --no-save --no-audit --no-fund \
    --loglevel=error \
    "node-$platform@24.21.0" \
    @anthropic-ai/claude-code@2.1.358 \
    @earendil-works/pi-coding-agent@1.10.0 \
    @openai/codex@0.177.3 \
    opencode-ai@1.19.5

# These two ship a stub, which their install scripts would replace with the platform's program.
bin=$folder/node_modules/.bin
ln -sf "../@anthropic-ai/claude-code-$platform/claude" "$bin/claude"
ln -sf "../opencode-$platform/bin/opencode" "$bin/opencode"
