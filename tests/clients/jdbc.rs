//! `examples/jdbc`.

use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::{io, thread};

use harness::{Server, from_script, output_of};

use super::{Example, all_own_rows};

/// The driver speaks only TCP. Returns a port of the loopback that leads one connection to the server.
fn relay_to(server: &Server) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let path = server.dir().join(".s.PGSQL.5432");
    thread::spawn(move || {
        let (client, socket) = (listener.accept().unwrap().0, UnixStream::connect(path).unwrap());
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &socket));
            io::copy(&mut &socket, &mut &client).and_then(|_| client.shutdown(Shutdown::Both))
        })
    });
    port
}

#[test]
fn jdbc_returns_each_key_of_a_batch() {
    let example = Example::named("jdbc");
    let url = format!("jdbc:postgresql://127.0.0.1:{}/app?user=owner", relay_to(&example.server));
    let mut java = example.command("java", &format!("Photos.java {url}"));
    assert_eq!(
        output_of(java.env("CLASSPATH", from_script("SHARDID_JDBC"))),
        all_own_rows("photos")
    );
    let stored = "SELECT id_shard(id), count(*) FROM photos GROUP BY 1";
    assert_eq!(example.server.owner().text(stored), "5|5000");
}
