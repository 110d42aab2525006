import { createServer } from "node:http";
import { Server } from "socket.io";

const http = createServer();
const io = new Server(http, { connectionStateRecovery: {} });
io.on("connection", (socket) => {
  socket.on("join", (room, ack) => {
    socket.join(room);
    ack("joined");
  });
  socket.on("append", (room, event, ack) => {
    io.to(room).emit("event", event);
    ack("appended");
  });
});
http.listen(Number(process.argv[2]), "127.0.0.1");
