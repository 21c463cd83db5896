# Runs inside the container, as the browser's account. It starts the browser (its arguments) and carries
# the DevTools pipe, every proxy connection and files over its own stdin and stdout, in the frames of wire.rs.
# It decides nothing and the gateway does not trust it. It ends when stdin or the browser does.
# Perl, because every Debian system has it: the image needs no compiler and no copy of the gateway.
use strict;
use Fcntl;
use Socket;

use constant { DATA => 0, OPEN => 1, CLOSE => 2, ACK => 3 };
use constant { HEADER => 9, CHUNK => 32768, WINDOW => 8, DEVTOOLS => 0 };
my ($port, $most, @browser) = @ARGV;
$0 = 'cedarchest-relay';

# Opened first and in this order, so that the browser's ends are descriptors 3 and 4. A socket pair
# serves both directions; descriptors up to $^F survive exec.
$^F = 4;
open(my $three, '<', '/dev/null') or die "open: $!";
open(my $four, '<', '/dev/null') or die "open: $!";
socketpair(my $ours, my $theirs, AF_UNIX, SOCK_STREAM, 0) or die "socketpair: $!";
socket(my $listener, AF_INET, SOCK_STREAM, 0) or die "socket: $!";
bind($listener, pack_sockaddr_in($port, INADDR_LOOPBACK)) && listen($listener, SOMAXCONN) or die "listen: $!";

unless (fork // die "fork: $!") {
    close $_ for $three, $four;
    open($three, '+<&', $theirs) && open($four, '+<&', $theirs) or die "dup: $!";
    open(STDIN, '<', '/dev/null') && open(STDOUT, '>&', \*STDERR) or die "redirect: $!";
    # The certificate authorities that the image was built to trust.
    system 'cp', '-r', '/etc/skel/.pki', $ENV{HOME} if -d '/etc/skel/.pki';
    exec @browser or die "cannot start $browser[0]: $!\n";
}
close $theirs;
$SIG{PIPE} = 'IGNORE';
fcntl($_, F_SETFL, O_NONBLOCK) for $ours, $listener;

my %channels = (DEVTOOLS, { socket => $ours, queue => [] });
my ($last, $input) = (DEVTOOLS, '');

# Blocking is safe: the gateway reads this stream without ever waiting for the container.
sub frame {
    my $bytes = pack 'N C N/a*', $_[0], $_[1], $_[2] // '';
    substr($bytes, 0, syswrite(STDOUT, $bytes) // exit, '') while length $bytes;
}

sub hang_up {
    my ($id) = @_;
    exit if $id == DEVTOOLS;
    delete $channels{$id};
    frame($id, CLOSE);
}

# The gateway's OPEN names a file to write (`w`), or to read (`r`), which also removes it.
sub open_file {
    my ($id, $order) = @_;
    my ($way, $path) = unpack 'a a*', $order;
    my ($file, $folder) = (undef, $path =~ s{/[^/]*$}{}r);
    frame($id, OPEN);
    mkdir $folder if $way eq 'w';
    my $is_open = sysopen $file, $path, O_NONBLOCK | ($way eq 'w' ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY);
    unlink $path, "$path.crdownload" if $way eq 'r';
    rmdir $folder if $folder ne '/tmp/downloads';
    return frame($id, CLOSE) unless $is_open;
    $channels{$id} = { socket => $file, queue => [], unacknowledged => $way eq 'w' ? WINDOW : 0 };
}

sub from_gateway {
    sysread(STDIN, $input, 8 * CHUNK, length $input) or exit;
    while (length $input >= HEADER) {
        my ($id, $kind, $length) = unpack 'N C N', $input;
        last if length $input < HEADER + $length;
        my $payload = substr substr($input, 0, HEADER + $length, ''), HEADER;
        open_file($id, $payload), next if $kind == OPEN;
        my $channel = $channels{$id} or next;
        setsockopt($channel->{socket}, SOL_SOCKET, SO_LINGER, pack 'ii', 1, 0) if $kind == CLOSE && length $payload;
        if ($kind == ACK) { $channel->{unacknowledged}-- }
        else { push @{ $channel->{queue} }, $kind == DATA ? $payload : undef }
    }
}

sub from_browser {
    my ($id) = @_;
    my $count = sysread $channels{$id}{socket}, my $bytes, CHUNK;
    return if !defined $count && $!{EAGAIN};
    return hang_up($id) unless $count;
    $channels{$id}{unacknowledged}++ if $id != DEVTOOLS;
    frame($id, DATA, $bytes);
}

# An undefined entry is the gateway's CLOSE, which takes effect after the data before it. With a payload it resets.
sub to_browser {
    my ($id) = @_;
    my $queue = $channels{$id}{queue};
    return hang_up($id) unless defined $queue->[0];
    my $count = syswrite $channels{$id}{socket}, $queue->[0];
    return $!{EAGAIN} || hang_up($id) unless defined $count;
    substr $queue->[0], 0, $count, '';
    return if length $queue->[0];
    shift @$queue;
    frame($id, ACK) if $id != DEVTOOLS;
}

sub admit {
    accept(my $socket, $listener) or return;
    fcntl($socket, F_SETFL, O_NONBLOCK);
    setsockopt($socket, Socket::IPPROTO_TCP, Socket::TCP_NODELAY, 1);
    $channels{ ++$last } = { socket => $socket, queue => [] };
    frame($last, OPEN);
}

while (1) {
    my ($read, $write) = ('', '');
    vec($read, 0, 1) = 1;
    vec($read, fileno $listener, 1) = 1 if keys %channels <= $most;
    for (values %channels) {
        vec($read, fileno $_->{socket}, 1) = 1 if $_->{unacknowledged} < WINDOW;
        vec($write, fileno $_->{socket}, 1) = 1 if @{ $_->{queue} };
    }
    next if select($read, $write, undef, undef) < 1;
    for my $id (keys %channels) {
        my $descriptor = fileno $channels{$id}{socket};
        to_browser($id) if vec $write, $descriptor, 1;
        from_browser($id) if $channels{$id} && vec $read, $descriptor, 1;
    }
    from_gateway() if vec $read, 0, 1;
    admit() if vec $read, fileno $listener, 1;
}
