# To serve your own agent, start from this image:
#
#   FROM a2a-cluster
#   COPY agent.mjs agent/
#   CMD ["serve", "agent/agent.mjs"]

FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json nest-cli.json ./
COPY apps apps
COPY libs libs
# The link lets an agent in any folder below /app import a2a-cluster.
RUN npm run build && npm prune --omit=dev --ignore-scripts && ln -s .. node_modules/a2a-cluster

FROM node:24-slim
ENV NODE_ENV=production A2A_HOST=0.0.0.0
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080 8081 8082
ENTRYPOINT ["node", "/app/dist/apps/cli/src/main.js"]
CMD ["serve", "dist/apps/demo/src/analyst-agent.js"]
