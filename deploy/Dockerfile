# One key server, from the two packed packages. In the repository's root:
#
#   npm pack -w sdk-ts -w server-node --pack-destination deploy
#   docker build -t keymoot deploy

FROM node:22-bookworm-slim

WORKDIR /opt/keymoot
COPY keymoot-sdk-*.tgz keymoot-server-*.tgz ./
RUN npm install --omit=dev --ignore-scripts ./*.tgz \
 && npm cache clean --force \
 && ln -s /opt/keymoot/node_modules/.bin/keymoot /usr/local/bin/keymoot \
 && install -d -o node -g node -m 700 /etc/keymoot /var/lib/keymoot

USER node
VOLUME /var/lib/keymoot
EXPOSE 7400
ENTRYPOINT ["keymoot"]
CMD ["server", "start", "--config", "/etc/keymoot/server.yaml"]
